"""Checks two handlers on each of Supabase's clients. Takes the URL of a PostgreSQL database.

A small server on loopback stands in for PostgREST, with the three requests that they make.
"""

import asyncio
import inspect
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg
import supabase
from psycopg.rows import dict_row

from stripelint.testing import Adversary, Harness
from testing.wallet import PAID, PAYMENT, SECRET, failure, passed, verifying

db = psycopg.connect(sys.argv[1], autocommit=True, row_factory=dict_row)
db.execute("CREATE TABLE wallet AS SELECT 0 AS balance; CREATE TABLE seen (id text PRIMARY KEY)")
STATEMENTS = {
    "GET": "SELECT * FROM {}",
    "POST": "INSERT INTO {} VALUES (%(id)s) ON CONFLICT DO NOTHING RETURNING *",
    "PATCH": "UPDATE {} SET balance = %(balance)s RETURNING *",
}


class Rest(BaseHTTPRequestHandler):
    def answer(self):
        given = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        table = self.path.partition("?")[0].rpartition("/")[2]
        rows = db.execute(STATEMENTS[self.command].format(table), given).fetchall()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(rows).encode())

    do_GET = do_POST = do_PATCH = answer  # noqa: N815


def harness_of(client, *, claims):
    async def run(query):
        response = query.execute()
        return (await response if inspect.isawaitable(response) else response).data

    async def deliver(body, headers):
        status = verifying(lambda event: None)(body, headers)
        mark = client.table("seen").upsert({"id": "paid"}, ignore_duplicates=True)
        if await run(mark) if claims else not await run(client.table("seen").select("*")):
            (wallet,) = await run(client.table("wallet").select("*"))
            await run(
                client.table("wallet").update({"balance": wallet["balance"] + 10}).eq("id", 1)
            )
            await run(mark)
        return status

    return Harness(
        deliver,
        secret=SECRET,
        events=[PAID],
        reset=lambda: db.execute("UPDATE wallet SET balance = 0; DELETE FROM seen"),
        observe=lambda: db.execute("SELECT * FROM wallet").fetchall(),
    )


server = ThreadingHTTPServer(("127.0.0.1", 0), Rest)
threading.Thread(target=server.serve_forever, daemon=True).start()
address = f"http://127.0.0.1:{server.server_port}", "a.b.c"
for client in (supabase.create_client(*address), asyncio.run(supabase.acreate_client(*address))):
    passed(harness_of(client, claims=True), PAYMENT, Adversary.CONCURRENT)
    print(failure(harness_of(client, claims=True), PAYMENT, Adversary.FAILED_WRITE))
    print(failure(harness_of(client, claims=False), PAYMENT, Adversary.CONCURRENT))
