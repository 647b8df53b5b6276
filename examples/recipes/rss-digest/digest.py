"""Prints the items of an RSS or Atom feed that no earlier run has printed."""

import os
import sqlite3
import sys
from contextlib import closing
from urllib.request import urlopen
from xml.etree import ElementTree

with urlopen(sys.argv[1], timeout=30) as reply:
    feed = ElementTree.parse(reply)

# Each item is noted with its run, so that a second attempt prints the same items, and none is lost.
run = os.environ["MATINS_RUN_ID"]
with closing(sqlite3.connect("seen.db")) as seen:
    seen.execute("CREATE TABLE IF NOT EXISTS items (id TEXT PRIMARY KEY, text TEXT, run TEXT)")
    for item in feed.findall(".//{*}item") + feed.findall(".//{*}entry"):
        title, link = item.findtext("{*}title", ""), item.find("{*}link")
        url = "" if link is None else link.get("href") or link.text or ""
        id = item.findtext("{*}guid") or item.findtext("{*}id") or url or title
        seen.execute("INSERT OR IGNORE INTO items VALUES (?, ?, ?)", (id, f"{title}\n{url}\n", run))
    for (text,) in seen.execute("SELECT text FROM items WHERE run = ? ORDER BY rowid", (run,)):
        print(text)
    if not os.environ.get("MATINS_TRIAL"):
        seen.commit()
