from django.db import models


class Order(models.Model):
    seat = models.CharField(max_length=10)
    checkout_id = models.CharField(max_length=255, unique=True)
    status = models.CharField(max_length=10, default="pending")


class Ticket(models.Model):
    order = models.ForeignKey(Order, on_delete=models.CASCADE)


class SeasonPass(models.Model):
    subscription_id = models.CharField(max_length=255, unique=True)
    status = models.CharField(max_length=20, default="incomplete")
