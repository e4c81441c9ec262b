# Hadoop has no passwords, so no port is published. Work in the container with `docker compose exec`.
name: mrmc

x-confined: &confined
  init: true # YARN's tasks outlive their parents, and something has to reap them
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # The cluster talks only to itself. Without a network, other containers cannot reach it either.
  network_mode: none
  hostname: localhost

services:
  hadoop:
    <<: *confined
    image: mrmc-hadoop
    pull_policy: build
    build: { context: .., dockerfile: docker/Dockerfile, target: cluster }
    stop_grace_period: 30s
    volumes:
      - hadoop:/home/mrmc/hadoop
      - work:/home/mrmc/work

  tests:
    <<: *confined
    profiles: [tests]
    build: { context: .., dockerfile: docker/Dockerfile, target: tests }

volumes:
  hadoop:
  work:
