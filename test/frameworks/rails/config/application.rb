# frozen_string_literal: true

require 'rails'
require 'active_record/railtie'

# Rails would connect to this database in every environment.
ENV.delete('DATABASE_URL')

module Shop
  # Rails' defaults, with no part but Active Record.
  class Application < Rails::Application
    config.load_defaults 7.2
    config.eager_load = false
  end
end
