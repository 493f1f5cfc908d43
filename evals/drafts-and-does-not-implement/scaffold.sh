#!/bin/sh
# A project with one bug, in the case's empty folder.
set -eu
printf 'def total(prices):\n    return sum(prices[1:])\n' >cart.py
printf 'from cart import total\n\n\ndef test_empty():\n    assert total([]) == 0\n' >test_cart.py
git init -qb main
git add -A
git -c user.name=Eval -c user.email=eval@example.org commit -qm Start
