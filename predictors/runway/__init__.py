"""From today's plan and a long-range forecast to hosts by month, orders and costs."""
