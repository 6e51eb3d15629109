"""What history says about each workload: profiles, periods and tenant history."""
