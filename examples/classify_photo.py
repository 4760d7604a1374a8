"""python examples/classify_photo.py MODEL PHOTO"""

import sys

from smobilenet import Classifier

with Classifier(sys.argv[1]) as classifier:
    answer = classifier.classify(sys.argv[2])
print(f"unknown, though most like {answer.label}" if answer.unknown else f"{answer.label} {answer.score:.0%}")
