"""All that runs in a model's own process. The event loop imports only `protocol`."""
