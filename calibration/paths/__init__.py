"""Timed paths: a course is drawn across the workspace, then given speeds and attitudes."""

from calibration.paths.course import Course
from calibration.paths.shapes import GROUPS, SHAPES
from calibration.paths.trajectory import Trajectory, plan
from calibration.paths.vehicle import Vehicle

__all__ = ["GROUPS", "SHAPES", "Course", "Trajectory", "Vehicle", "plan"]
