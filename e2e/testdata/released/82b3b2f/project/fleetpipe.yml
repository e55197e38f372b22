config-dir: config
play-run:
  skip-tags: [slow]
