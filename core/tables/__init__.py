"""Reading towers and records from the tables that users have."""
