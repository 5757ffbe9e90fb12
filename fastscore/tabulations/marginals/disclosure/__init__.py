"""What a release gives away of single records: exact copies, near ones, and secrets."""
