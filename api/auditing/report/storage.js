// Keeps the decisions across a reload. All local files may share one storage, so each audit has its own key.

class Store {
  constructor(id) {
    this.key = `inlier-review-${id}`;
    this.works = this.attempt(() => {
      localStorage.setItem(`${this.key}-probe`, "1");
      localStorage.removeItem(`${this.key}-probe`);
    });
  }

  // Where storage is forbidden or full, even naming it can throw.
  attempt(action) {
    try {
      action();
      return true;
    } catch {
      return false;
    }
  }

  load() {
    let edits = null;
    this.attempt(() => (edits = JSON.parse(localStorage.getItem(this.key))));
    return Array.isArray(edits) ? edits : [];
  }

  save(edits) {
    this.works = this.attempt(() =>
      edits.length ? localStorage.setItem(this.key, JSON.stringify(edits)) : localStorage.removeItem(this.key));
  }

  // Two tabs of one report would otherwise overwrite each other's work.
  whenChangedElsewhere(action) {
    addEventListener("storage", (event) => event.key === this.key && action());
  }
}
