"""The command line, the rig file, and the jobs that cross floors."""
