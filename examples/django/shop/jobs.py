from django.db.models import Sum

import matins
from shop.models import Order


@matins.job("daily at 3", retries=2)
def sales():
    total = Order.objects.filter(is_confirmed=True).aggregate(sum=Sum("total", default=0))["sum"]
    return f"Confirmed orders come to {total}."


def confirm(order_id):
    order = Order.objects.get(id=order_id)
    if order.total > 1000 and matins.ask(f"Confirm order {order_id}?", choices=["yes", "no"]) == "no":
        return f"Order {order_id} was turned down."
    Order.objects.filter(id=order_id).update(is_confirmed=True)
    return f"Order {order_id} is confirmed."
