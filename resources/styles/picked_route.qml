<!-- The route of the trip that the variable names, on a white band that lifts it off the others. -->
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
      <rule key="route" symbol="route" label="" filter="trip_id = @celltrail_trip"/>
    </rules>
    <symbols>
      <symbol name="route" type="line">
        <layer class="SimpleLine">
          <prop k="line_color" v="255,255,255,255"/>
          <prop k="line_width" v="2.6"/>
          <prop k="joinstyle" v="round"/>
          <prop k="capstyle" v="round"/>
        </layer>
        <layer class="MarkerLine">
          <prop k="interval" v="18"/>
          <prop k="offset_along_line" v="9"/>
          <symbol name="@route@1" type="marker">
            <layer class="SimpleMarker">
              <prop k="name" v="filled_arrowhead"/>
              <prop k="color" v="30,30,30,255"/>
              <prop k="outline_style" v="no"/>
              <prop k="size" v="4"/>
            </layer>
          </symbol>
        </layer>
        <layer class="SimpleLine">
          <prop k="line_color" v="30,30,30,255"/>
          <prop k="line_width" v="1"/>
          <prop k="joinstyle" v="round"/>
          <prop k="capstyle" v="round"/>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
