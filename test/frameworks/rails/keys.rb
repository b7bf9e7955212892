# frozen_string_literal: true

# Saves and finds rows; test/lib/Application.pm says how.
require_relative 'config/environment'

class Customer < ActiveRecord::Base
end

class Order < ActiveRecord::Base
  belongs_to :customer
end

class Parcel < ActiveRecord::Base
  belongs_to :order
end

def keys_of(parcel)
  keys = [parcel.order.customer.id, parcel.order.id, parcel.id]
  keys => [Integer, Integer, String]
  keys
end

def save(customer_key = nil, order_key = nil, parcel_key = nil)
  order = Order.create!(id: order_key, customer: Customer.create!(id: customer_key))
  parcel = Parcel.create!(id: parcel_key, order:)

  found = keys_of(Parcel.includes(order: :customer).find(parcel.id))
  raise "#{keys_of(parcel)} came back as #{found}" unless found == keys_of(parcel)

  puts found.join('|')
end

save
save(*ARGV)
raise 'a key that is out of range finds an order' if Order.find_by(id: 2**63)
