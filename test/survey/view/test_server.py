"""Who may reach `comnsense view`, and what it says to bad requests."""

import http.client
import json
import os
import socket
import time
from urllib.parse import urlencode, urlsplit

import psutil
import pytest
from support.served import viewing

from comnsense_ros.cli.main import main
from comnsense_ros.survey import read_survey

NAMING = {"action": "name", "arguments": ["room_1", "Lab"], "level": 0}


@pytest.fixture(scope="module")
def address(folder):
    """The browser is a script, which notes what it was asked to open."""
    browser = folder / "browser"
    browser.write_text(
        f'#!/bin/sh\necho "$1" > {folder}/asked && mv {folder}/asked {folder}/opened'
    )
    browser.chmod(0o700)
    with viewing(folder, env=os.environ | {"BROWSER": str(browser)}) as address:
        yield address


def ask(address, body=None, **headers):
    url = urlsplit(address)
    connection = http.client.HTTPConnection(url.netloc)
    content = json.dumps(body) if isinstance(body, dict) else body
    headers = {"Content-Type": "application/json"} | headers
    target = address.partition(url.netloc)[2]
    connection.request("GET" if body is None else "POST", target, content, headers)
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return response.status, text, response.headers


def test_it_listens_on_loopback_only(address):
    listening = [
        tuple(connection.laddr)
        for child in psutil.Process().children()
        for connection in child.net_connections()
        if connection.status == psutil.CONN_LISTEN and connection.laddr[1] == urlsplit(address).port
    ]
    assert listening == [("127.0.0.1", urlsplit(address).port)]


def test_other_pages_neither_read_nor_change_the_survey(address, folder):
    root = f"http://{urlsplit(address).netloc}/"
    for path, body in (("", None), ("survey", None), ("edit", NAMING), ("export", {})):
        for status, text, headers in (
            ask(root + path, body),
            ask(f"{root}guess/{path}", body),
            ask(address + path, body, Host="other.test"),
            ask(address + path, body, Origin="http://127.0.0.1:1"),
            ask(address + path, body, Origin="null"),
        ):
            assert status == 403 and urlsplit(address).path not in f"{text} {headers}"
    assert ask(address + "edit", NAMING, **{"Content-Type": "text/plain"})[0] == 415
    assert read_survey(folder).corrections == ()

    status, _, headers = ask(address)
    assert status == 200 and "Access-Control-Allow-Origin" not in headers
    assert headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_the_address_on_the_browsers_command_line_works_once(address, folder):
    deadline = time.monotonic() + 60
    while not (folder / "opened").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    opened = (folder / "opened").read_text().strip()
    assert urlsplit(address).path not in opened
    assert ask(opened)[2]["Location"] == urlsplit(address).path
    assert ask(opened)[0] == 403


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("edit", "{", "needs an action"),
        ("edit", "[" * 5000, "needs an action"),
        ("edit", NAMING | {"arguments": ["room_1", 3]}, "needs an action"),
        ("edit", NAMING | {"arguments": ["room_99", "Lab"]}, "room_99"),
        ("edit", NAMING | {"arguments": ["room_1", "a" * 20_000]}, "size"),
        ("export", {"format": "doc", "place": None}, "no format 'doc'"),
        ("export", {"format": "geojson", "place": [91, 0, 0]}, "latitude 91"),
        ("export", {"format": "geojson", "place": [1]}, "needs a format"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_bad_request_gets_one_line_and_changes_nothing(address, folder, path, body, cause):
    status, text, _ = ask(address + path, body)
    assert status in (400, 413) and cause in text and "\n" not in text
    assert read_survey(folder).corrections == ()


def test_an_unchanged_plan_is_not_sent_again(address):
    stamp = json.loads(ask(address + "survey")[1])["whole"]["session"]["stamp"]
    assert ask(f"{address}survey?{urlencode({'known': stamp})}")[:2] == (204, "")


def test_a_wrong_folder_or_port_gets_one_line(folder, tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for words, cause in (
            ([str(tmp_path)], "survey.db"),
            ([str(folder), "--port", port], port),
            ([str(folder), "--port", "70000"], "70000"),
        ):
            assert main(["view", *words, "--no-browser"]) == 1
            [line] = capsys.readouterr().err.splitlines()
            assert cause in line
    assert list(tmp_path.iterdir()) == []


def test_a_page_that_has_the_last_plan_is_sent_only_what_changed(address, folder):
    whole = ask(address + "survey")[1]
    known = urlencode({"known": json.loads(whole)["whole"]["session"]["stamp"]})
    assert ask(address + "edit", NAMING)[0] == 200
    changes = ask(f"{address}survey?{known}")[1]
    assert ask(address + "edit", {"action": "undo", "arguments": [], "level": 0})[0] == 200
    assert "Lab" in changes and len(changes) < len(whole) / 3
