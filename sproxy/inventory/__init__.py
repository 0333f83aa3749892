"""The devices of a job: rosters, targeting, grains and pillar."""
