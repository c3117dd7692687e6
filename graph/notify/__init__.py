"""Messages to staff, webhooks to the shop, and e-mail to customers."""
