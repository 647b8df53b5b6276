from django.db import models


class Order(models.Model):
    total = models.IntegerField()
    is_confirmed = models.BooleanField(default=False)
