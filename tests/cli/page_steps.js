/* Appended to a report. It drives the page, and leaves what it saw in the title. */
(() => {
  const seen = [], get = id => document.getElementById(id);
  const point = (target, type, canvas, x, y) => {
    const area = canvas.getBoundingClientRect();
    target.dispatchEvent(new PointerEvent(type, {clientX: area.left + x * area.width, clientY: area.top + y, bubbles: true}));
  };
  const key = (target, name) => target.dispatchEvent(new KeyboardEvent('keydown', {key: name, bubbles: true}));
  const firstRow = () => [...get('rows').rows[0].cells].map(cell => cell.textContent).filter((_, i) => i === 0 || i === 3).join(' ');

  seen.push('first=' + firstRow());
  point(get('flame'), 'click', get('flame'), 0.9, 2 * 18 + 5);
  seen.push('zoomed=' + get('focus').textContent.split(' ')[0], 'callers=' + get('callers').textContent);
  key(get('flame'), 'ArrowUp');
  seen.push('up=' + get('focus').textContent.split(' ')[0]);
  key(document.body, 'Escape');
  get('search').value = 'LAT';
  get('search').dispatchEvent(new Event('input'));
  seen.push('search=' + get('matched').textContent);
  key(document.body, 'Escape');
  point(get('timeline'), 'pointerdown', get('timeline'), 0.85, 30);
  point(get('timeline'), 'pointerup', get('timeline'), 0.99, 30);
  seen.push('range=' + firstRow());
  document.title = seen.join('|');
})();
