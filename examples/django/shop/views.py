from django.db import transaction
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.http import require_POST

from matins import Matins
from shop.jobs import confirm
from shop.models import Order

matins = Matins()


@require_POST
@transaction.atomic
def place_order(request):
    order = Order.objects.create(total=int(request.POST["total"]))
    # Not before the commit: a worker could look for the row too soon, or for one that is rolled back.
    transaction.on_commit(
        lambda: matins.enqueue(confirm, args={"order_id": order.id}, key=f"order-{order.id}")
    )
    return JsonResponse({"id": order.id})


urlpatterns = [path("orders", place_order)]
