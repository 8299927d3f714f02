"""The documented set-up in real Neovim."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import split_files
from outside import program, snippet

from cli.support import write

SHOP = split_files(
    """
    # file: shop/models.py
    from django.db import models

    class Ticket(models.Model):
        payment = models.CharField(max_length=80, unique=True)

    # file: shop/work.py
    from django.db import IntegrityError

    from shop.models import Ticket

    def issue(payment):
        try:
            note = "🎟"; Ticket.objects.create(payment=payment.id)
        except IntegrityError:
            pass

    # file: shop/views.py
    import os

    import stripe
    from django.http import HttpResponse
    from django.views.decorators.csrf import csrf_exempt

    from shop.work import issue

    @csrf_exempt
    def webhook(request):
        signature = request.headers["Stripe-Signature"]
        event = stripe.Webhook.construct_event(request.body, signature, os.environ["SECRET"])
        if event.type == "payment_intent.succeeded":
            issue(event.data.object)
        return HttpResponse()
    """
)


@pytest.mark.slow
def test_removing_a_unique_key_lights_up_another_file_until_it_is_undone(root, tmp_path):
    write(root, SHOP)
    write(tmp_path, {"init.lua": snippet("editors.md", "Neovim")})
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    script = Path(__file__).with_name("neovim.lua")
    subprocess.run(
        [program("nvim"), "--headless", "-n", "-u", tmp_path / "init.lua", "-S", script],
        env=os.environ | homes | {"PATH": path, "SEEN": str(tmp_path / "seen.json")},
        stdin=subprocess.DEVNULL,
        check=True,
    )
    seen = json.loads((tmp_path / "seen.json").read_text(encoding="utf-8"))
    assert "failure" not in seen, seen
    assert (seen["at_first"], seen["unsaved"]) == ([], ["work.py:7 PAY301"])
    assert seen["under_cursor"] == "Ticket.objects.create(payment=payment.id)"
    assert "How it breaks" in seen["hover"]
    assert "work.py:7" in seen["trace"]
    assert seen["followed"] == "views.py:def webhook(request):"
    assert "        # stripelint: ignore[PAY301]\n        note = " in seen["suppressed"]
    assert (root / "shop/models.py").read_text() == SHOP["shop/models.py"]
