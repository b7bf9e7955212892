"""The model before its table is adopted."""
from django.db import models


class Invoice(models.Model):
    pass
