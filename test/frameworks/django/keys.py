"""Saves and finds rows; test/lib/Application.pm says how."""
import sys

import django


def save(customer_key, order_key, parcel_key):
    from shop.models import Customer, Order, Parcel

    customer = Customer.objects.create(**customer_key)
    order = Order.objects.create(customer=customer, **order_key)
    parcel = Parcel.objects.create(order=order, **parcel_key)

    found = Parcel.objects.get(pk=parcel.pk)
    assert (found.order_id, found.order.customer_id) == (order.pk, customer.pk)
    print(f"{found.order.customer.pk:d}|{found.order.pk:d}|{found.pk:s}")


django.setup()
save({}, {}, {})
save({"id": int(sys.argv[1])}, {"id": int(sys.argv[2])}, {"id": sys.argv[3]})
