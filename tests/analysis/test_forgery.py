"""However a signature is checked and its secret is set, one slip in either is reported."""

from analysis.twins import DRF, FASTAPI, FLASK, both, twins

HOOK = """
@app.post("/stripe")
def stripe_hook():
    handle(parse(request.data, request.headers["Stripe-Signature"]))
    return ""
"""
ROTATED = """
def parse(body, signature):
    for secret in SECRETS:
        try:
            return stripe.Webhook.construct_event(body, signature, secret)
        except stripe.SignatureVerificationError:
            continue
    abort(400)
"""


@twins(
    listed_in_one_variable=(
        FLASK
        + """
LISTED = os.getenv("SECRETS", "").split(",")  # here
SECRETS = [each.strip() for each in LISTED if each.strip()]"""
        + ROTATED
        + HOOK,
        *(" if each.strip()", "", "PAY103"),
    ),
    filtered=(
        FLASK + 'SECRETS = filter(None, [SECRET, os.getenv("OLD", "")])  # here' + ROTATED + HOOK,
        *("filter(None, ", "list(", "PAY103"),
    ),
    section_of_settings=(
        FLASK
        + """
import pydantic, pydantic_settings
class Stripe(pydantic.BaseModel):
    secret: pydantic.SecretStr  # here
class Settings(pydantic_settings.BaseSettings):
    stripe: Stripe
SECRETS = [Settings().stripe.secret.get_secret_value()]"""
        + ROTATED
        + HOOK,
        *("SecretStr ", 'SecretStr = pydantic.SecretStr("local") ', "PAY103"),
    ),
    scheme_of_environ=(
        FLASK
        + """
import environ
env = environ.Env(SIGNING=str)  # here
SECRETS = [env("SIGNING")]"""
        + ROTATED
        + HOOK,
        *("=str", '=(str, "local")', "PAY103"),
    ),
    default_of_a_factory=(
        FLASK
        + """
app.config.from_mapping(SIGNING=None)  # here
app.config.from_prefixed_env()
def parse(body, signature):
    from flask import current_app
    return stripe.Webhook.construct_event(body, signature, current_app.config["SIGNING"])"""
        + HOOK,
        *("=None", '="local"', "PAY103"),
    ),
    through_two_injected_objects=(
        FASTAPI
        + """
from dataclasses import dataclass
from dishka import FromDishka
@dataclass
class Config:
    secret: str
class Gateway:
    def __init__(self, config: Config):
        self.secret = config.secret
    def parse(self, body, signature):
        return stripe.Webhook.construct_event(body, signature, self.secret)
def provide_config():
    return Config(os.environ["SIGNING"])  # here
@app.post("/stripe")
async def stripe_hook(request: Request, gateway: FromDishka[Gateway]):
    handle(gateway.parse(await request.body(), request.headers["Stripe-Signature"]))
""",
        *('environ["SIGNING"]', 'getenv("SIGNING", "local")', "PAY103"),
    ),
    digest_fed_in_parts=(
        FLASK
        + """
def parse(body, signature):
    stamp, given = signature.split(",")
    if time.time() - int(stamp) > 300:
        abort(400)
    mac = hmac.new(SECRET.encode(), digestmod="sha256")
    mac.update(stamp.encode() + b".")
    mac.update(body)
    if not hmac.compare_digest(mac.hexdigest(), given):  # here
        abort(400)
    return json.loads(body)"""
        + HOOK,
        *("update(body)", "update(json.dumps(request.json).encode())", "PAY104"),
    ),
)
def test_secrets_and_digests(tmp_path, twin):
    both(tmp_path, twin)


@twins(
    decorator_above_the_route=(
        FLASK
        + """
def signed(view):
    @functools.wraps(view)
    def wrapper():
        check(request.data, request.headers)
        return view()
    return wrapper
@app.post("/stripe")
@signed
def stripe_hook():
    handle(request.json)  # here
    return ""
""",
        *('@app.post("/stripe")\n@signed', '@signed\n@app.post("/stripe")', "PAY101"),
    ),
    mixin_after_the_view=(
        """
from django.views import View
class Signed:
    def dispatch(self, request):
        check(request.body, request.headers)
        return super().dispatch(request)
class StripeHook(Signed, View):
    def post(self, request):
        handle(json.loads(request.body))  # here
        return HttpResponse()
""",
        *("Signed, View", "View, Signed", "PAY101"),
    ),
    tornado_goes_on_unless_finished=(
        """
import tornado.web
class StripeHook(tornado.web.RequestHandler):
    def prepare(self):
        try:
            check(self.request.body, self.request.headers)
        except stripe.SignatureVerificationError:  # here
            self.send_error(400)
    def post(self):
        handle(json.loads(self.request.body))
""",
        *("send_error", "set_status", "PAY102"),
    ),
    falcon_goes_on_unless_complete=(
        """
import falcon
class Signed:
    def process_request(self, req, resp):
        try:
            check(req.bounded_stream.read(), req.headers)
        except stripe.SignatureVerificationError:  # here
            resp.status = falcon.HTTP_BAD_REQUEST
            resp.complete = True
class StripeHook:
    def on_post(self, req, resp):
        handle(req.get_media())
app = falcon.App(middleware=[Signed()])
app.add_route("/stripe", StripeHook())
""",
        *("resp.complete = True", "", "PAY102"),
    ),
    drf_permissions_composed=(
        DRF
        + """
class Signed(permissions.BasePermission):
    def has_permission(self, request, view):
        return bool(check(request.body, request.headers))
class StripeHook(views.APIView):
    def get_permissions(self):
        return [Signed & permissions.AllowAny]
    def post(self, request):
        handle(request.data)  # here
        return Response()
""",
        *("&", "|", "PAY101"),
    ),
    bottle_plugin=(
        """
from bottle import Bottle, request
class Signed:
    def apply(self, view, route):
        def wrapper():
            check(request.body.read(), request.headers)
            return view()
        return wrapper
app = Bottle()
app.install(Signed())
@app.post("/stripe")
def stripe_hook():
    handle(request.json)  # here
""",
        *("app.install(Signed())", "", "PAY101"),
    ),
    chalice_middleware=(
        """
from chalice import Chalice, Response
app = Chalice("shop")
@app.middleware("http")
def signed(incoming, onward):
    try:
        check(incoming.raw_body, incoming.headers)
    except stripe.SignatureVerificationError:  # here
        return Response("", status_code=400)
    return onward(incoming)
@app.route("/stripe", methods=["POST"])
def stripe_hook():
    handle(app.current_request.json_body)
""",
        *('return Response("", status_code=400)', "pass", "PAY102"),
    ),
    powertools_middleware=(
        """
from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
app = APIGatewayHttpResolver()
def signed(app, onward):
    body = app.current_event.decoded_body
    app.append_context(event=check(body, app.current_event.headers))
    return onward(app)
@app.post("/stripe", middlewares=[signed])
def stripe_hook():
    try:
        handle(app.context["event"])
    except Exception:  # here
        return {}, 500
""",
        *("{}, 500", '{"statusCode": 500}', "PAY501"),
    ),
)
def test_a_check_counts_only_where_the_framework_runs_it(tmp_path, twin):
    both(tmp_path, twin)


LITESTAR = """
from litestar import Controller, Litestar, post
from litestar.config.csrf import CSRFConfig
from litestar.security.jwt import JWTAuth
class Hooks(Controller):
    path = "/hooks"
    @post("/stripe", exclude_from_csrf=True)
    async def stripe_hook(self, request) -> None:  # here
        handle(check(await request.body(), request.headers))
jwt = JWTAuth(exclude=["/login", "^/hooks/"])
app = Litestar([Hooks], csrf_config=CSRFConfig(SECRET), on_app_init=[jwt.on_app_init])
"""


@twins(
    litestar_csrf=(LITESTAR, ", exclude_from_csrf=True", "", "PAY106"),
    litestar_jwt=(LITESTAR, "^/hooks/", "^/webhooks/", "PAY106"),
    litestar_guard=(
        LITESTAR.replace("exclude_from_csrf", "public=True, exclude_from_csrf").replace(
            "app = Litestar([Hooks],",
            """
def keyed(connection, handler):
    if not (handler.opt.get("public") or connection.headers.get("authorization")):
        raise PermissionError
app = Litestar([Hooks], guards=[keyed],""",
        ),
        *("public=True, ", "", "PAY106"),
    ),
    ninja_innermost_auth=(
        """
from ninja import NinjaAPI
from ninja.security import HttpBearer
class Bearer(HttpBearer):
    def authenticate(self, request, token):
        return token == SECRET
api = NinjaAPI(auth=Bearer())
@api.post("/stripe", auth=None)
def stripe_hook(request):  # here
    handle(check(request.body, request.headers))
""",
        *(", auth=None", "", "PAY106"),
    ),
    fastapi_scheme_for_the_signature=(
        FASTAPI
        + """
from fastapi.security import APIKeyHeader
@app.post("/stripe")
async def stripe_hook(request: Request, _=Depends(APIKeyHeader(name="Stripe-Signature"))):  # here
    handle(check(await request.body(), request.headers))
""",
        *('name="Stripe-Signature"', 'name="X-Key"', "PAY106"),
    ),
    django_exemption_on_post=(
        """
from django.utils.decorators import method_decorator
from django.views import View
@method_decorator(csrf_exempt, name="dispatch")
class StripeHook(View):
    def post(self, request):  # here
        handle(check(request.body, request.headers))
        return HttpResponse()
# file: settings.py
MIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware"]
""",
        *('"dispatch"', '"post"', "PAY106"),
    ),
    flask_endpoint_of_a_class=(
        FLASK
        + """
from flask.views import MethodView
@app.before_request
def log_in():
    if request.endpoint != "stripe" and not session.get("user"):
        abort(401)
class StripeHook(MethodView):
    def post(self):  # here
        handle(check(request.data, request.headers))
        return ""
app.add_url_rule("/stripe", view_func=StripeHook.as_view("stripe"))
""",
        *('as_view("stripe")', 'as_view("hook")', "PAY106"),
    ),
    aiohttp_table_of_routes=(
        """
from aiohttp import web
@web.middleware
async def log_in(request, handler):
    if request.path != "/stripe" and not request.headers.get("Authorization"):
        raise web.HTTPUnauthorized()
    return await handler(request)
async def stripe_hook(incoming):  # here
    handle(check(await incoming.read(), incoming.headers))
app = web.Application(middlewares=[log_in])
app.add_routes([web.post("/stripe", stripe_hook)])
""",
        *('post("/stripe"', 'post("/hook"', "PAY106"),
    ),
    chalice_api_key=(
        """
from chalice import Chalice
app = Chalice("shop")
@app.route("/stripe", methods=["POST"], api_key_required=False)
def stripe_hook():  # here
    handle(check(app.current_request.raw_body, app.current_request.headers))
""",
        *("=False", "=True", "PAY106"),
    ),
)
def test_a_demand_for_a_credential_must_exempt_the_webhook(tmp_path, twin):
    both(tmp_path, twin)
