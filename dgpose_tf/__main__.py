import sys

from dgpose_tf.cli import main

sys.exit(main())
