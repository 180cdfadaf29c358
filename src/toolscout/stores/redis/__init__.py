"""The store that replicas share: Redis or Valkey, alone or as a Cluster."""
