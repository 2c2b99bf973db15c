"""Running a long job's pieces: here or on a cluster, and on from where it was interrupted."""
