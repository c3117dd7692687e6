"""WooCommerce, through its REST API."""

from graph.gateways.woocommerce.gateway import connect

__all__ = ["connect"]
