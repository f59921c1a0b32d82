"""`python -m opgen`."""

from opgen.cli import main

raise SystemExit(main())
