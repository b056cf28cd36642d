"""`python -m inlier`."""

from inlier.cli.main import main

raise SystemExit(main())
