"""Payment services, behind one small interface."""
