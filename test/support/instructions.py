"""Reading instructions with no map."""

from dataclasses import replace

from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.storage.updates import NO_MAP

ASKER = Asker(Grounding(replace(NO_MAP, label_set=load_labels("indoor"))), 0.36)
