"""Run every `case_` function of a sample app under the importable SDK, and print the outcomes.

The SDK talks to a mock on a loopback port. That knows nothing of stripelint's tables: it reads the
SDK's own types, sends only the fields that they declare, and refuses other parameters.
"""

import hashlib
import hmac
import importlib
import json
import os
import re
import sys
import threading
import time
import traceback
import warnings
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import stripe

SECRET = "sample-secret"


def page(*items):
    return {"object": "list", "data": list(items), "has_more": False, "url": "/v1/list"}


# Each object has its fields of every API version.
PRICE = {"object": "price", "id": "price_1", "unit_amount": 900, "unit_amount_decimal": "900"}
PERIOD = {"current_period_start": 100, "current_period_end": 200}
ITEM = {"object": "subscription_item", "id": "si_1", "price": PRICE, "quantity": 2, **PERIOD}
METADATA = {"metadata": {"member": "7", "tier": "gold"}}
LINE = {
    "object": "line_item",
    "id": "il_1",
    "amount": 900,
    "price": PRICE,
    "proration": False,
    "pricing": {"price_details": {"price": "price_1"}, "unit_amount_decimal": "900"},
}
COUPON = {"object": "coupon", "id": "SPRING", "percent_off": 10}
OBJECTS = {
    "customers": {
        "object": "customer",
        "id": "cus_1",
        "email": "member@example.com",
        **METADATA,
        "address": {"city": "Leeds"},
        "discount": {
            "object": "discount",
            "id": "di_1",
            "coupon": COUPON,
            "source": {"coupon": "SPRING"},
        },
    },
    "subscriptions": {
        "object": "subscription",
        "id": "sub_1",
        "status": "active",
        "customer": "cus_1",
        "items": page(ITEM),
        **PERIOD,
        **METADATA,
    },
    "invoices": {
        "object": "invoice",
        "id": "in_1",
        "status": "paid",
        "paid": True,
        "total": 900,
        "subscription": "sub_1",
        "payment_intent": "pi_1",
        "tax": 150,
        "lines": page(LINE),
        "parent": {"subscription_details": {"subscription": "sub_1"}},
        **METADATA,
    },
    "checkout/sessions": {
        "object": "checkout.session",
        "id": "cs_1",
        "url": "https://pay.example/1",
        "payment_status": "paid",
        "shipping_details": {"name": "A. Member"},
        **METADATA,
        "customer_details": {"email": "member@example.com", "address": {"country": "GB"}},
    },
    "payment_intents": {"object": "payment_intent", "id": "pi_1", "invoice": "in_1", **METADATA},
    "invoiceitems": {"object": "invoiceitem", "id": "ii_1"},
    "prices": PRICE,
    "products": {"object": "product", "id": "prod_1", "features": [], "name": "Gold"},
    "promotion_codes": {"object": "promotion_code", "id": "promo_1", "coupon": COUPON},
    "subscription_items": {"object": "usage_record", "id": "mbur_1"},
}


def resource(name):
    special = {"line_item": "InvoiceLineItem", "invoiceitem": "InvoiceItem"}
    *namespace, last = name.split(".")
    owner = getattr(stripe, namespace[0]) if namespace else stripe
    return getattr(owner, special.get(name) or last.title().replace("_", ""))


def declared(value):
    if isinstance(value, list):
        return [declared(each) for each in value]
    if not isinstance(value, dict):
        return value
    is_typed = value.get("object", "list") != "list"
    known = resource(value["object"]).__annotations__ if is_typed else value
    return {name: declared(each) for name, each in value.items() if name in known}


def accepted(cls, action):
    """The names of the parameters, which moved out of the classes in SDK 13."""
    if hasattr(cls, f"{action}Params"):
        return getattr(cls, f"{action}Params").__annotations__
    package = importlib.import_module("stripe.params" + cls.__module__[6:].rpartition(".")[0])
    return getattr(package, f"{cls.__name__}{action}Params").__annotations__


def answer(verb, url, form):
    path = urlsplit(url).path.removeprefix("/v1/")
    kind = next(each for each in OBJECTS if re.match(rf"{each}\b", path))
    body, rest = declared(OBJECTS[kind]), path.removeprefix(kind)
    if verb == "POST" and rest.count("/") < 2:
        known = accepted(resource(body["object"]), "Modify" if rest else "Create")
        for name, _ in parse_qsl(form):
            if name.partition("[")[0] not in known:
                return 400, {"error": {"message": "Unknown", "param": name.partition("[")[0]}}
    return 200, page(body) if verb == "GET" and not rest else body


class Mock(BaseHTTPRequestHandler):
    def do_GET(self):
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, body = answer(self.command, self.path, form)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


def delivery(event_type, kind):
    """The body and the signature of an event, from an endpoint on the SDK's API version."""
    event = {"object": "event", "id": "evt_1", "type": event_type}
    body = json.dumps({**event, "data": {"object": declared(OBJECTS[kind])}})
    now = int(time.time())
    digest = hmac.new(SECRET.encode(), f"{now}.{body}".encode(), hashlib.sha256).hexdigest()
    return body, f"t={now},v1={digest}"


def outcome(app, function):
    try:
        return {"result": function()}
    except stripe.APIConnectionError:
        raise  # The mock has failed, which says nothing about the app.
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if Path(each.filename).parent == app]
        # A refused parameter is the fault of the line that names it, not of a wrapper below.
        refused = getattr(error, "param", None)
        last = ([each for each in own if refused and refused in each.line] or own)[-1]
        return {"raised": f"{Path(last.filename).name}:{last.lineno}"}


def main(app):
    warnings.simplefilter("ignore")
    server = HTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["no_proxy"] = "127.0.0.1"
    # A `StripeClient` takes no notice of these, and the apps pass it the address.
    stripe.api_key, stripe.api_base = "sample-key", f"http://127.0.0.1:{server.server_port}"
    sys.modules["support"] = sys.modules[__name__]
    sys.path.insert(0, str(app))
    outcomes = {}
    for file in sorted(app.glob("*.py")):
        loaded = outcome(app, lambda name=file.stem: importlib.import_module(name))
        module = loaded.pop("result", None)
        outcomes[file.stem] = loaded
        for name, function in [*vars(module).items()] if module else ():
            if name.startswith("case_"):
                outcomes[f"{file.stem}.{name}"] = outcome(app, function)
    json.dump(outcomes, sys.stdout, default=str)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
