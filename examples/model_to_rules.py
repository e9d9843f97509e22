"""From a tuned scikit-learn pipeline to a few rules in the data's own units, which predict the same."""

from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import xrl_rules as xrl

wine = load_wine()
pipeline = Pipeline([("scale", StandardScaler()), ("tree", DecisionTreeClassifier(random_state=0))])
model = GridSearchCV(pipeline, {"tree__max_depth": [2, 3, 4]}).fit(wine.data, wine.target)

imported = xrl.from_sklearn(model, feature_names=wine.feature_names)
policy = xrl.simplify(imported)
print(xrl.export(policy, "rules"))
print(f"simplified from {xrl.size(imported)} to {xrl.size(policy)}")

runner = xrl.Runner(policy)
assert (runner.predict(wine.data) == model.predict(wine.data)).all()
print(f"\nThe first wine:\n{runner.explain(wine.data[0])}")
xrl.save(policy, "wine.xrl")
