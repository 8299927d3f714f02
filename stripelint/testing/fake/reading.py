"""Expansion, filters and paging."""

import operator
from fnmatch import fnmatchcase
from typing import Any

from stripelint.testing.errors import NotModelled
from stripelint.testing.fake.account import Account, listing
from stripelint.testing.fake.catalogue import plan_of
from stripelint.testing.fake.params import Json, Refusal, integer
from stripelint.testing.fake.shapes import url_of

_PAGING = {"limit", "starting_after", "ending_before", "expand"}
_BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
# Lists that are under an object's path, or in it when expanded: their kind and its link.
CHILDREN = {
    ("account", "external_accounts"): ("bank_account", "account"),
    ("charge", "refunds"): ("refund", "charge"),
    ("customer", "payment_methods"): ("payment_method", "customer"),
    ("customer", "sources"): ("card", "customer"),
    ("customer", "subscriptions"): ("subscription", "customer"),
    ("customer", "tax_ids"): ("tax_id", "customer"),
    ("invoice", "payments"): ("invoice_payment", "invoice"),
    ("product", "features"): ("product_feature", "product"),
    ("transfer", "reversals"): ("transfer_reversal", "transfer"),
}
_INCLUDED = {
    ("checkout.session", "line_items"),
    ("invoice", "confirmation_secret"),
    ("payment_link", "line_items"),
    ("price", "currency_options"),
    ("price", "tiers"),
}


def expanded(account: Account, obj: Json, paths: list[str], version: str) -> Json:
    """The response for `obj`."""
    response: Json = account.shown(obj, version)
    for path in paths:
        if path.count(".") > 3:
            raise Refusal(f"{path} is more than four levels deep.", param="expand")
        _expand(account, response, path.split("."), version)
    return response


def _expand(account: Account, node: Any, path: list[str], version: str) -> None:
    if isinstance(node, list):
        for item in node:
            _expand(account, item, path, version)
        return
    if node is None or not path:
        return
    name, kind = path[0], node.get("object")
    if name not in node:
        if (kind, name) in CHILDREN:
            node[name] = account.shown(children(account, node, name, {}), version)
        elif (kind, name) in _INCLUDED:
            node[name] = account.shown(account.objects[node["id"]].get(f"_{name}"), version)
        else:
            raise Refusal(f"This property cannot be expanded ({name}).", param="expand")
    elif isinstance(id_ := node[name], str) and id_ in account.objects and name != "id":
        node[name] = account.shown(account.objects[id_], version)
    elif isinstance(id_, str) and name.endswith(("payment_method", "destination")):
        raise NotModelled(f"The fake Stripe has no {id_} to expand. Give it one with `add`.")
    elif not isinstance(id_, dict | list | None):
        raise Refusal(f"This property cannot be expanded ({name}).", param="expand")
    _expand(account, node[name], path[1:], version)


def children(account: Account, parent: Json, name: str, params: Json) -> Json:
    kind, link = CHILDREN[parent["object"], name]
    return select(account, kind, params | {link: parent["id"]}, f"{url_of(parent)}/{name}")


def plans(account: Account, params: Json) -> Json:
    found = select(account, "price", params | {"type": "recurring"}, "/v1/plans")
    return found | {"data": [plan_of(price) for price in found["data"]]}


def select(account: Account, kind: str, params: Json, url: str) -> Json:
    """One page of the objects that pass the request's filters."""
    filters = {name: value for name, value in params.items() if name not in _PAGING}
    everything = found = account.all(kind)
    if kind == "subscription" and "status" not in filters:
        found = [obj for obj in found if obj["status"] != "canceled"]
    for name, wanted in filters.items():
        found = [obj for obj in found if _matches(obj, name, wanted)]
    return page(found, params, url, everything)


def page(found: list[Json], params: Json, url: str, everything: list[Json] | None = None) -> Json:
    """A cursor is looked up in `everything`, since its object may have left the filter by now."""
    limit = integer(params, "limit", 10, least=1)
    if limit > 100:
        raise Refusal("limit must be at most 100.", param="limit")
    position = {obj["id"]: index for index, obj in enumerate(everything or found)}
    for name, beyond in (("starting_after", operator.gt), ("ending_before", operator.lt)):
        if cursor := params.get(name):
            if cursor not in position:
                raise Refusal(f"No such object: '{cursor}'", code="resource_missing", param=name)
            found = [obj for obj in found if beyond(position[obj["id"]], position[cursor])]
    data = found[-limit:] if params.get("ending_before") else found[:limit]
    return listing(data, url, has_more=len(found) > limit)


def _matches(obj: Json, name: str, wanted: Any) -> bool:
    match obj["object"], name:
        case "subscription", "status" if wanted in ("all", "ended"):
            return bool(wanted == "all" or obj["status"] == "canceled")
        case "subscription", "price":
            return any(item["price"]["id"] == wanted for item in obj["items"]["data"])
        case "invoice", "subscription":
            return bool(obj.get("_subscription") == wanted)
        case "event", "type":
            return fnmatchcase(obj["type"], wanted)
        case (_, "types" | "lookup_keys" | "ids"):
            return obj[name.removesuffix("s")] in wanted
        case _, "created" if isinstance(wanted, dict):
            return all(_BOUNDS[bound](obj[name], integer(wanted, bound)) for bound in wanted)
    if name not in obj:
        raise NotModelled(f"The fake Stripe cannot filter a list of {obj['object']} by {name}.")
    if isinstance(wanted, dict):
        return all((obj[name] or {}).get(key) == value for key, value in wanted.items())
    return bool(
        wanted == (str(obj[name]).lower() if obj[name] in (True, False) else str(obj[name]))
    )
