"""Poses, radiation patterns and the light channel, with the basics that every floor shares."""
