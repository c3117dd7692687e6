"""Shopify, through its GraphQL Admin API."""

from graph.gateways.shopify.gateway import connect

__all__ = ["connect"]
