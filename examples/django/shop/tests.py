from django.test import TestCase

from matins.testing import FakeMatins
from shop.models import Order


class OrderTests(TestCase):
    def setUp(self):
        self.matins = self.enterContext(FakeMatins())

    def order(self, total):
        with self.captureOnCommitCallbacks(execute=True):
            order_id = self.client.post("/orders", {"total": total}).json()["id"]
        self.matins.run_due()
        return Order.objects.get(id=order_id)

    def test_a_large_order_waits_for_a_person(self):
        order = self.order(5000)
        assert not order.is_confirmed

        self.matins.answer(self.matins.questions()[0].id, "yes")
        self.matins.run_due()
        order.refresh_from_db()
        assert order.is_confirmed

    def test_the_sales_are_summed_each_night(self):
        self.matins.apply_module("shop.jobs")
        self.matins.edit("sales", deliver="email:owner@example.org")
        self.order(30)
        self.matins.advance("1d")
        [mail] = self.matins.delivered
        assert mail.content.endswith("Confirmed orders come to 30.")
