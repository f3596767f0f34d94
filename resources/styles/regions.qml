<!-- Faint areas, under the stays. -->
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="singleSymbol">
    <symbols>
      <symbol name="0" type="fill">
        <layer class="SimpleFill">
          <prop k="color" v="120,160,200,30"/>
          <prop k="outline_color" v="120,160,200,140"/>
          <prop k="outline_width" v="0.15"/>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
