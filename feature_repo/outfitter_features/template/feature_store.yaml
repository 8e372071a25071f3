project: outfitter
provider: local
entity_key_serialization_version: 3
registry:
  path: data/registry.db
  # Never reloaded in the middle of a request; a new release opens the store afresh.
  cache_ttl_seconds: 0
offline_store:
  type: file
online_store:
  type: sqlite
  path: data/online.db
materialization:
  online_write_batch_size: 5000
