from ordfuse.cli import main

raise SystemExit(main())
