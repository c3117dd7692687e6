"""Money, orders, refunds and policy. No I/O."""
