"""The process that holds one end of the link. It does as its parent says, and ends with it."""

from contextlib import suppress

from comnsense_ros.core.children import own_leash
from comnsense_ros.nodes.link.participant import serve

with own_leash() as leash, suppress(EOFError, ConnectionError):
    serve(leash)
