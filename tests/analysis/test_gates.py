"""What a framework runs round a view: hooks, middleware, policies and error handlers."""

from analysis.programs import cases, module, using
from analysis.twins import DRF, FASTAPI, FLASK, WORK, both, twins
from harness import expect


@twins(
    flask_blueprint_in_a_factory=(
        FLASK
        + """
hooks, pages = Blueprint("hooks", __name__), Blueprint("pages", __name__)
@hooks.post("/stripe")
def stripe_hook():
    handle(request.get_json())  # here
    return ""
# file: factory.py
from flask import Flask, request
from app import check, hooks, pages
def signed():
    check(request.data, request.headers)
def create_app():
    app = Flask(__name__)
    hooks.before_request(signed)
    app.register_blueprint(hooks)
    return app
""",
        *("hooks.before_request", "pages.before_request", "PAY101"),
    ),
    flask_by_path=(
        FLASK
        + """
hooks = Blueprint("hooks", __name__, url_prefix="/unused")
@app.before_request
def signed():
    if request.path.startswith("/hooks/") and request.method == "POST":
        check(request.data, request.headers)
@hooks.post("/stripe")
def stripe_hook():
    handle(request.json)  # here
    return ""
app.register_blueprint(hooks, url_prefix="/hooks")
""",
        *('url_prefix="/hooks"', 'url_prefix="/api/hooks"', "PAY101"),
    ),
    fastapi_nested_routers=(
        FASTAPI
        + """
router = APIRouter()
async def signed(request: Request):
    check(await request.body(), request.headers)
@router.post("/stripe")
async def stripe_hook(request: Request):
    handle(await request.json())  # here
# file: api/__init__.py
from fastapi import APIRouter
import app
api = APIRouter()
api.include_router(app.router)
# file: main.py
from fastapi import Depends, FastAPI
from app import signed
def build():
    from api import api
    server = FastAPI()
    for each in (api,):
        server.include_router(each, dependencies=[Depends(signed)])
    return server
""",
        *("[Depends(signed)]", "[]", "PAY101"),
    ),
    starlette_middleware=(
        FASTAPI
        + """
class Signed(BaseHTTPMiddleware):
    def __init__(self, app, paths):
        super().__init__(app)
        self.paths = paths
    async def dispatch(self, request, call_next):
        if request.url.path in self.paths:
            check(await request.body(), request.headers)
        return await call_next(request)
app.add_middleware(Signed, paths={"/stripe"})
@app.post("/stripe")
async def stripe_hook(request: Request):
    handle(await request.json())  # here
""",
        *('{"/stripe"}', '{"/paypal"}', "PAY101"),
    ),
    django_middleware=(
        """
@csrf_exempt
def stripe_hook(request):
    handle(json.loads(request.body))  # here
    return HttpResponse()
class Signed:
    def __init__(self, get_response):
        self.get_response = get_response
    def __call__(self, request):
        if request.path == "/pay/stripe/":
            check(request.body, request.headers)
        return self.get_response(request)
# file: site_/settings.py
ROOT_URLCONF = "site_.urls"
MIDDLEWARE = ["app.Signed"]
# file: site_/urls.py
from django.urls import include, path
urlpatterns = [path("pay/", include("site_.pay"))]
# file: site_/pay.py
from django.urls import path
import app
urlpatterns = [path("stripe/", app.stripe_hook)]
""",
        *('path("pay/"', 'path("billing/"', "PAY101"),
    ),
    aiohttp_middleware=(
        """
from aiohttp import web
@web.middleware
async def signed(request, handler):
    check(await request.read(), request.headers)
    return await handler(request)
async def stripe_hook(incoming):
    handle(await incoming.json())  # here
    return web.Response()
def build():
    server = web.Application(middlewares=[signed])
    server.router.add_post("/stripe", stripe_hook)
    return server
""",
        *("[signed]", "[]", "PAY101"),
    ),
    litestar_guard=(
        """
from litestar import Controller, Litestar, Router, post
async def signed(connection, handler):
    check(await connection.body(), connection.headers)
class Hooks(Controller):
    @post("/stripe")
    async def stripe_hook(self, data: dict) -> None:  # here
        handle(data)
server = Litestar([Router("/hooks", route_handlers=[Hooks], guards=[signed])])
""",
        *("[signed]", "[]", "PAY101"),
    ),
    wrapper_in_the_table=(
        """
from django.urls import path
def signed(view):
    def wrapper(request):
        check(request.body, request.headers)
        return view(request)
    return wrapper
def stripe_hook(incoming):
    handle(json.loads(incoming.body))  # here
    return HttpResponse()
urlpatterns = [path("stripe/", csrf_exempt(signed(stripe_hook)))]
""",
        *("signed(stripe_hook)", "stripe_hook", "PAY101"),
    ),
    decorator_on_the_class=(
        """
from django.utils.decorators import method_decorator
from django.views import View
def signed(view):
    def wrapper(request, *args, **kwargs):
        check(request.body, request.headers)
        return view(request, *args, **kwargs)
    return wrapper
@method_decorator([csrf_exempt, signed], name="dispatch")
class StripeHook(View):
    def post(self, request):
        handle(json.loads(request.body))  # here
        return HttpResponse()
""",
        *("[csrf_exempt, signed]", "csrf_exempt", "PAY101"),
    ),
    wsgi_middleware=(
        FLASK
        + """
from werkzeug.wrappers import Request
class Signed:
    def __init__(self, app):
        self.app = app
    def __call__(self, environ, start_response):
        incoming = Request(environ)
        check(incoming.get_data(), incoming.headers)
        return self.app(environ, start_response)
app.wsgi_app = Signed(app.wsgi_app)
@app.post("/stripe")
def stripe_hook():
    handle(request.json)  # here
    return ""
""",
        *("app.wsgi_app = Signed(app.wsgi_app)", "", "PAY101"),
    ),
    pyramid_tween=(
        """
from pyramid.view import view_config
def signed(handler, registry):
    def tween(request):
        check(request.body, request.headers)
        return handler(request)
    return tween
@view_config(route_name="stripe", renderer="json")
def stripe_hook(request):
    handle(request.json_body)  # here
    return {}
def includeme(config):
    config.add_route("stripe", "/stripe")
    config.add_tween("app.signed")
""",
        *('config.add_tween("app.signed")', "", "PAY101"),
    ),
)
def test_a_gate_that_verifies_counts_where_it_runs(tmp_path, twin):
    both(tmp_path, twin)


CREDITS = WORK.replace("$MARK_PAID", "$CREDIT  # expect: PAY301")


@cases(
    using(
        module, CREDITS + FLASK + FASTAPI.replace("app = ", "api = ").replace(", Request", "") + DRF
    ),
    flask_g="""
        @app.before_request
        def signed():
            if request.endpoint == "receive":
                g.event = check(request.data, request.headers)
        @app.post("/stripe")
        def receive():
            handle(g.event)
            return ""
    """,
    request_state="""
        @api.middleware("http")
        async def signed(request, call_next):
            request.state.event = check(await request.body(), request.headers)
            return await call_next(request)
        @api.post("/stripe")
        def receive(request):
            handle(request.state.event)
    """,
    drf_authentication="""
        class Signed(authentication.BaseAuthentication):
            def authenticate(self, request):
                return object(), check(request.body, request.headers)
        class Hook(views.APIView):
            authentication_classes = [Signed]
            permission_classes = [permissions.IsAuthenticated]
            def post(self, request):
                handle(request.auth)
                return Response()
    """,
    drf_parser="""
        class Signed(parsers.BaseParser):
            def parse(self, stream, media_type=None, parser_context=None):
                return check(stream.read(), parser_context["request"].headers)
        class Hook(views.APIView):
            parser_classes = [Signed]
            def post(self, request):
                handle(request.data)
                return Response()
    """,
    drf_initial="""
        class Hook(views.APIView):
            def initial(self, request, *args, **kwargs):
                super().initial(request, *args, **kwargs)
                self.event = check(request.body, request.headers)
            def post(self, request):
                handle(self.event)
                return Response()
    """,
)
def test_a_gate_supplies_the_event(tmp_path, source):
    assert len(expect(tmp_path, source).handlers) == 1


FLASK_HOOK = """
def stripe_hook():  # here
    handle(check(request.data, request.headers))
    return ""
"""
FASTAPI_HOOK = """
async def stripe_hook(request: Request):  # here
    handle(check(await request.body(), request.headers))
"""


@twins(
    by_endpoint=(
        FLASK
        + """
@app.before_request
def log_in():
    if request.endpoint not in ("login", "pay.stripe_hook") and "user" not in session:
        return "", 401
pay = Blueprint("pay", __name__)
@pay.post("/stripe")"""
        + FLASK_HOOK
        + "app.register_blueprint(pay)",
        *('"pay.stripe_hook"', '"stripe_hook"', "PAY106"),
    ),
    by_a_mark=(
        FLASK
        + """
def public(view):
    view.is_public = True
    return view
@app.before_request
def log_in():
    if getattr(app.view_functions[request.endpoint], "is_public", False):
        return
    if not Account.objects.filter(plan=request.cookies.get("sid")).first():
        abort(401)
@app.post("/stripe")
@public"""
        + FLASK_HOOK,
        *("@public\n", "", "PAY106"),
    ),
    after_another_hook=(
        FLASK
        + """
@app.before_request
def identify():
    g.user = Account.objects.filter(plan=request.cookies.get("sid")).first()
@app.before_request
def log_in():
    if request.path != "/stripe" and g.user is None:
        abort(401)
@app.post("/stripe")"""
        + FLASK_HOOK,
        *('!= "/stripe"', '!= "/stripe/"', "PAY106"),
    ),
    only_in_some_settings=(
        FLASK
        + """
def log_in():
    if not request.headers.get("Authorization"):
        abort(401)
def protect(app):
    app.before_request(log_in)
if os.getenv("PRIVATE"): protect(app)
@app.post("/stripe")"""
        + FLASK_HOOK,
        *('if os.getenv("PRIVATE"): ', "", "PAY106"),
    ),
    middleware_by_path=(
        FASTAPI
        + """
@app.middleware("http")
async def keyed(request, call_next):
    if not request.url.path.startswith(("/health", "/hooks")):
        if request.headers.get("X-API-Key") != os.environ["KEY"]:
            return JSONResponse({}, status_code=401)
    return await call_next(request)
router = APIRouter(prefix="/hooks")
@router.post("/stripe")"""
        + FASTAPI_HOOK
        + "app.include_router(router)",
        *("(router)", '(router, prefix="/v1")', "PAY106"),
    ),
    asgi_middleware=(
        FASTAPI
        + """
class Keyed:
    def __init__(self, app):
        self.app = app
    async def __call__(self, scope, receive, send):
        if scope["type"] == "http" and scope["path"] != "/stripe":
            if not Request(scope).headers.get("Authorization"):
                return await JSONResponse({}, 401)(scope, receive, send)
        await self.app(scope, receive, send)
app.add_middleware(Keyed)
@app.post("/stripe")"""
        + FASTAPI_HOOK,
        *('!= "/stripe"', '!= "/login"', "PAY106"),
    ),
    dependency_of_the_application=(
        FASTAPI
        + """
def keyed(authorization: str = Header("")):
    if not authorization.startswith("Bearer "):
        raise HTTPException(401)
private = FastAPI(dependencies=[Depends(keyed)])
router = APIRouter()
@router.post("/stripe")"""
        + FASTAPI_HOOK
        + "app.include_router(router)",
        *("app.include", "private.include", "PAY106"),
    ),
    django_login_middleware=(
        """
@csrf_exempt
def stripe_hook(request):  # here
    handle(check(request.body, request.headers))
    return HttpResponse()
# file: gate.py
from django.shortcuts import redirect
def members_only(get_response):
    def middleware(request):
        if request.user.is_authenticated or request.path_info.startswith("/stripe"):
            return get_response(request)
        return redirect("login")
    return middleware
# file: settings.py
ROOT_URLCONF = "urls"
MIDDLEWARE = ["gate.members_only"]
# file: urls.py
from django.urls import path
from app import stripe_hook
urlpatterns = [path("stripe/", stripe_hook)]
""",
        *('path("stripe/"', 'path("pay/stripe/"', "PAY106"),
    ),
    drf_default_permission=(
        DRF
        + """
class StripeHook(views.APIView):
    permission_classes = []
    def post(self, request):  # here
        handle(check(request.body, request.headers))
        return Response()
# file: settings.py
REST_FRAMEWORK = {"DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"]}
""",
        *("permission_classes = []", "", "PAY106"),
    ),
    flask_csrf_by_blueprint=(
        FLASK
        + """
from flask_wtf import CSRFProtect
hooks, pages = Blueprint("hooks", __name__), Blueprint("pages", __name__)
@hooks.post("/stripe")
def stripe_hook():  # here
    handle(check(request.data, request.headers))
    return ""
csrf = CSRFProtect(app)
csrf.exempt(hooks)
""",
        *("exempt(hooks)", "exempt(pages)", "PAY106"),
    ),
    pyramid_csrf=(
        """
from pyramid.view import view_config
@view_config(route_name="stripe", renderer="json", require_csrf=False)
def stripe_hook(request):  # here
    handle(check(request.body, request.headers))
    return {}
def includeme(config):
    config.set_default_csrf_options(require_csrf=True)
""",
        *(", require_csrf=False", "", "PAY106"),
    ),
)
def test_a_gate_that_wants_a_credential_must_exempt_the_webhook(tmp_path, twin):
    both(tmp_path, twin)


@cases(
    lambda case: module(WORK + FLASK + case + '@app.post("/stripe")' + FLASK_HOOK),
    logs_every_request="""
@app.before_request
def count():
    Shipment.objects.create(order_id=1)
""",
    credential_is_optional="""
@app.before_request
def identify():
    if (token := request.headers.get("Authorization")) and not token.startswith("Bearer"):
        abort(401)
""",
    limits_by_key="""
import limits
@app.before_request
def throttle():
    if not limits.hit(request.headers.get("X-API-Key")):
        abort(429)
""",
    exemptions_are_not_known="""
@app.before_request
def log_in():
    if request.path not in os.environ["OPEN"].split() and not session.get("user"):
        abort(401)
""",
    exemptions_are_added_elsewhere="""
OPEN = {"/health"}
def open_up():
    OPEN.add("/stripe")
@app.before_request
def log_in():
    if request.path not in OPEN and not session.get("user"):
        abort(401)
""",
    lets_signed_requests_by="""
@app.before_request
def log_in():
    if "Stripe-Signature" not in request.headers and not session.get("user"):
        abort(401)
@app.post("/payment")
def payment():
    Order.objects.filter(id=request.json["id"]).update(status=request.json["status"])
    return ""
""",
    status_is_not_known="""
from flask import Response
@app.errorhandler(Exception)
def failed(error):
    return Response(**error.parts)
""",
    guards_another_application="""
admin = Flask("admin")
@admin.before_request
def log_in():
    if not session.get("user"):
        abort(401)
""",
)
def test_other_gates_change_nothing(tmp_path, source):
    assert [each.function for each in expect(tmp_path, source).handlers] == ["stripe_hook"]


@twins(
    flask_errorhandler=(
        FLASK
        + """
@app.errorhandler(Exception)
def failed(error):  # here
    return jsonify(error="sorry"), 500
@app.post("/stripe")"""
        + FLASK_HOOK.replace("# here", ""),
        *(", 500", "", "PAY501"),
    ),
    nearer_handler_wins=(
        FASTAPI
        + """
from django.db import DatabaseError
async def shrug(request, error):  # here
    return JSONResponse({})
async def fail(request, error):
    return JSONResponse({}, status_code=503)
app.add_exception_handler(Exception, shrug)
app.add_exception_handler(DatabaseError, fail)
@app.post("/stripe")"""
        + FASTAPI_HOOK.replace("# here", ""),
        *("(DatabaseError, fail)", "(KeyError, fail)", "PAY501"),
    ),
    middleware=(
        FASTAPI
        + """
@app.middleware("http")
async def envelope(request, call_next):
    try:
        return await call_next(request)
    except Exception:  # here
        return JSONResponse({"ok": False}, status_code=500)
@app.post("/stripe")"""
        + FASTAPI_HOOK.replace("# here", ""),
        *(", status_code=500", "", "PAY501"),
    ),
    django_process_exception=(
        """
from django.utils.deprecation import MiddlewareMixin
class Calm(MiddlewareMixin):
    def process_exception(self, request, exception):  # here
        return None
@csrf_exempt
def stripe_hook(request):
    handle(check(request.body, request.headers))
    return HttpResponse()
# file: settings.py
MIDDLEWARE = ["app.Calm"]
""",
        *("return None", 'return HttpResponse("sorry")', "PAY501"),
    ),
    status_of_a_subclass=(
        FASTAPI
        + """
class Problem(Exception):
    status = 500
class Outage(Problem):
    status = 503
@app.exception_handler(Problem)
async def answer(request, error):  # here
    return JSONResponse({}, status_code=error.status)
@app.post("/stripe")
async def stripe_hook(request: Request):
    event = check(await request.body(), request.headers)
    try:
        handle(event)
    except Exception:
        raise Outage()
""",
        *("503", "202", "PAY501"),
    ),
    status_set_afterwards=(
        FLASK
        + """
@app.errorhandler(Exception)
def failed(error):  # here
    response = jsonify(error="sorry")
    response.status = "503 Service Unavailable"
    return response
@app.post("/stripe")"""
        + FLASK_HOOK.replace("# here", ""),
        *("503 Service Unavailable", "202 Accepted", "PAY501"),
    ),
    retries_run_out=(
        FLASK
        + """
@app.post("/stripe")
def stripe_hook():
    event = check(request.data, request.headers)
    for _ in range(3):
        try:
            handle(event)
            return ""
        except Exception:  # here
            time.sleep(1)
    return "", 503
""",
        *("503", "202", "PAY501"),
    ),
    outage_is_no_class_of_the_project=(
        FLASK
        + """
class Hopeless(Exception):
    pass
@app.post("/stripe")
def stripe_hook():
    event = check(request.data, request.headers)
    try:
        handle(event)
    except Exception as error:  # here
        if not isinstance(error, Hopeless):
            raise
    return ""
""",
        *("if not isinstance", "if isinstance", "PAY501"),
    ),
    raised_success=(
        FASTAPI
        + """
@app.post("/stripe")
async def stripe_hook(request: Request):
    event = check(await request.body(), request.headers)
    try:
        handle(event)
    except Exception:  # here
        raise HTTPException(503)
""",
        *("503", "202", "PAY501"),
    ),
    return_in_finally=(
        FLASK
        + """
@app.post("/stripe")
def stripe_hook():
    event = check(request.data, request.headers)
    try:
        handle(event)
    finally:
        print("")  # here
    return ""
""",
        *('print("")', 'return ""', "PAY501"),
    ),
    decorator_of_a_library=(
        FLASK
        + """
import loguru
@loguru.logger.catch(reraise=True)  # here
def work(event):
    handle(event)
@app.post("/stripe")
def stripe_hook():
    work(check(request.data, request.headers))
    return ""
""",
        *("reraise=True", "", "PAY501"),
    ),
)
def test_an_error_handler_decides_the_status(tmp_path, twin):
    both(tmp_path, twin)
