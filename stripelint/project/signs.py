"""What the bytes of a file show about its part in a service.

These only sort files. What a function does is for the interpreter to say.
"""

import re

ROUTE = re.compile(
    rb"@[\w.]+\.(?:route|api_route|post|get)\(|urlpatterns|csrf_exempt|add_url_rule|add_api_route"
    rb"|def \w+\((?:self, *)?(?:request|req|event, *context)\b|def do_POST"
)
ENTRY = re.compile(ROUTE.pattern + rb"|@(?:[\w.]+[._])?(?:task|actor|job|receiver)\b")
_USES_STRIPE = re.compile(rb"^[ \t]*(?:import|from) (?:dj)?stripe\b", re.MULTILINE)


def serves_stripe(data: bytes) -> bool:
    return bool(_USES_STRIPE.search(data) and ROUTE.search(data))
