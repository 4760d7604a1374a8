from smobilenet.cli import main

raise SystemExit(main())
