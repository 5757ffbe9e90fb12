"""An estimate for machines with many cores: record a job's tasks one at a time, and replay them in a simulation."""
