"""A foreign key, which the adoption of the invoices must widen."""
from django.db import models


class Entry(models.Model):
    invoice = models.ForeignKey("billing.Invoice", models.CASCADE)
