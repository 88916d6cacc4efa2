"""Online learning: label sources, training batches, the guarded update and operators' actions."""
