"""`comnsense view`: the report's page, served to this host, live and editable."""
