"""Shapes of code that large applications have, and small ones do not."""

import pytest
from analysis.programs import cases, module, on, paid, view
from harness import expect

COMPLETED = on("checkout.session.completed")


def test_middleware_that_only_looks_for_the_header_is_no_handler(tmp_path):
    source = """
        from starlette.middleware.base import BaseHTTPMiddleware
        class Origins(BaseHTTPMiddleware):
            async def dispatch(self, request, call_next):
                if self.is_exempt(request) or request.headers.get("origin"):
                    return await call_next(request)
                return HttpResponse(status=403)
            def is_exempt(self, request):
                return bool(request.headers.get("stripe-signature"))
    """
    assert not expect(tmp_path, module(source)).handlers


@cases(
    paid,
    a_proxy_passes_calls_to_its_client="""
        if cache.set(f"seen:{event.id}", 1, nx=True, ex=60):  # expect: PAY303
            $CREDIT
        # module:
        class Proxy:
            def __init__(self):
                self._client = None
            def _connected(self):
                if self._client is None:
                    from redis import Redis
                    self._client = Redis.from_url("redis://cache")
                return self._client
            def __getattr__(self, name):
                return getattr(self._connected(), name)
        cache = Proxy()
    """,
    a_key_that_is_only_the_id="""
        if cache.get(event.id):  # expect: PAY302
            return HttpResponse()
        $CREDIT
        cache.set(event.id, 1)
        # module:
        import redis
        cache = redis.Redis()
    """,
    a_row_that_was_read_is_not_being_added="""
        bill = Bill.objects.get(intent_id=obj.id)
        bill.paid = True
        bill.save()
        # module:
        from models import Bill
        # file: models.py
        from django.db import models
        class Bill(models.Model):
            number = models.IntegerField()
            def save(self, **options):
                if self._state.adding:
                    self.number = Bill.objects.last().number + 1
                super().save(**options)
    """,
)
def test_stores(tmp_path, source):
    assert not any(each.undecided for each in expect(tmp_path, source).handlers)


@cases(
    COMPLETED,
    clearing_a_plan="""
        Account.objects.filter(customer_id=obj.customer).update(next_plan=None)
    """,
    keeping_a_client_for_next_time="""
        CLIENTS["bank"] = Bank()
        # module:
        CLIENTS = {}
        class Bank: ...
    """,
)
def test_what_hands_nothing_out(tmp_path, source):
    expect(tmp_path, source)


def test_the_branch_of_another_provider_skips_no_check_of_stripes(tmp_path):
    source = """
        if request.GET["provider"] == "stripe":  # audit: PAY102
            obj = $VERIFY.data.object
            $MARK_PAID
        else:
            check_with_paypal(request.body)
        # module:
        import requests
        def check_with_paypal(body):
            requests.post("https://bank.example/check", json=json.loads(body)).raise_for_status()
    """
    expect(tmp_path, view(source))


@pytest.mark.parametrize(("hours", "mark"), [(1, "  # audit: PAY301"), (24 * 30, "")])
def test_a_look_up_of_recent_events_must_reach_back_to_the_first_delivery(tmp_path, hours, mark):
    source = f"""
        with transaction.atomic():
            Wallet.objects.select_for_update().get(customer_id=obj.customer)
            since = datetime.now() - timedelta(hours={hours})
            if not SeenEvent.objects.filter(event_id=event.id, created__gte=since).exists():
                SeenEvent.objects.create(event_id=event.id)
                $CREDIT{mark}
    """
    expect(tmp_path, paid(source))


def test_an_application_may_have_the_name_of_a_standard_module(tmp_path):
    source = """
        Member.objects.get(customer_id=obj.customer).top_up()
        # module:
        from profile.models import Member
        # file: profile/__init__.py
        # file: profile/models.py
        from django.db import models
        class Member(models.Model):
            def top_up(self):
                self.balance += 1  # expect: PAY301
                self.save()
        # file: other.py
        class Card:
            def top_up(self):
                print(self)
    """
    expect(tmp_path, paid(source))


def test_a_call_into_a_file_that_does_not_parse_goes_by_what_is_written(tmp_path):
    source = """
        members.enrol(obj)  # expect: PAY003
        # module:
        import members
        # file: members.py
        def enrol(:  # expect: PAY001
    """
    [handler] = expect(tmp_path, paid(source)).handlers
    assert "`members.enrol`" in handler.undecided[0]
